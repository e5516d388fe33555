"""The sentences about a `scoring`'s score, and about a classifier's ranking and mistakes."""

from biasvar.present.formats import listed, number, percent, with_span
from biasvar.study.comparison import Comparison, ComplexityCurve
from biasvar.study.decompose.analysis import Decomposition
from biasvar.study.decompose.learning_curve import LearningCurve
from biasvar.study.decompose.terms import WORTH_HAVING
from biasvar.study.diagnosis import Diagnosis

_MOST_CLASSES = 5


def score(result: Decomposition) -> list[str]:
    if not result.score:
        return []
    text = f"The {result.scoring} is {with_span(result.score)}, where higher is better."
    best = result.best_score if isinstance(result, Diagnosis) else None
    if best and number(best.value) != number(result.score.value):
        text += f" The best found with these rows is {number(best.value)}."
    return [text]


def score_outlook(curve: LearningCurve) -> list[str]:
    ahead = [
        f"{o.rows // curve.rows}× the rows: {with_span(o.score)}" for o in curve.outlook if o.score
    ]
    return [f"Forecast of {curve.scoring} at {'; '.join(ahead)}."] if ahead else []


def classes(dx: Diagnosis) -> list[str]:
    sentences = []
    if dx.auc and dx.scoring != "roc_auc":
        each = ", averaged over the classes," * (len(dx.mistakes) > 2)
        sentences.append(f"The AUC{each} is {with_span(dx.auc)}.")
    if dx.mistakes:
        worst = sorted(dx.mistakes, key=lambda each: -each.missed)[:_MOST_CLASSES]
        counts = [f'{m.missed:,} of the {m.rows:,} rows of "{m.label}"' for m in worst]
        if others := [each for each in dx.mistakes if each not in worst]:
            missed, rows = sum(m.missed for m in others), sum(m.rows for m in others)
            counts.append(f"{missed:,} of the {rows:,} others")
        sentences.append(f"On held-out rows, the model misclassified {listed(counts)}.")
    return sentences


def is_miscalibrated(dx: Diagnosis) -> bool:
    part = dx.miscalibration
    return bool(dx.mistakes and part and part.low > 0 and part.value > WORTH_HAVING * dx.risk.value)


def miscalibration(dx: Diagnosis) -> list[str]:
    if not (is_miscalibrated(dx) and (part := dx.miscalibration)):
        return []
    value, low, high = (percent(end / dx.risk.value) for end in (part.value, part.low, part.high))
    how = "deciding at another threshold" if dx.loss_words.signed else "recalibrating its chances"
    return [f"Miscalibration is {value} of the error ({low} to {high}): {how} would remove that."]


def best_by_score(contest: Comparison | ComplexityCurve, names: list[str]) -> list[str]:
    results = contest.results.values() if isinstance(contest, Comparison) else contest.results
    scored = [(r.score.value, r.scoring, n) for r, n in zip(results, names, strict=True) if r.score]
    if not scored:
        return []
    _, scoring, name = max(scored, key=lambda each: each[0])
    return [f"The highest {scoring} is that of {name}."]
