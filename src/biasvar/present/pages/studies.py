"""The pages of the studies, written for a reader who is no statistician."""

from biasvar.present import diagnosis_words, grids, words
from biasvar.present.formats import listed, number, percent, setting
from biasvar.present.pages.page import CHANGED, LIMITS, TO_DO, Page, Section, figures, page_of
from biasvar.study.comparison import Comparison, ComplexityCurve
from biasvar.study.decompose.analysis import Decomposition
from biasvar.study.decompose.learning_curve import LearningCurve
from biasvar.study.diagnosis import Diagnosis
from biasvar.study.inference.estimate import Estimate
from biasvar.study.simulation.simulate import Simulation

_MEANINGS = {
    "noise": "What no model could predict from these columns. Only new columns lower it.",
    "bias2": "A pattern that the model keeps missing. A more flexible model may lower it.",
    "variance": "How much the model changes with the rows it learnt from. More rows or a simpler "
    "model usually lower it.",
    "risk": "The three together: the error on new rows like these, also called the risk.",
    "shift": "What is added because the rows met in use differ from the training rows.",
    "deployed_error": "The expected error and the shift together.",
    "train_error": "The error on the rows it learnt from, which flatters a model.",
}
_ONE_TABLE = (
    "These are estimates from one table. A 95% interval is the range in which the true figure "
    "is likely to lie."
)
_SIMULATED = "The truth is known here, so the intervals show only the simulation's own chance."
_FORECAST = "No rows beyond those at hand were seen, so the forecast is less sure further out."
_MOST_COLUMNS = 2  # with a figure each


def _facts(result: Decomposition | LearningCurve, model: bool = True) -> dict[str, str]:
    facts = {"Model": result.model} if model else {}
    facts["Target"] = result.target
    if isinstance(result, Decomposition):
        facts["Columns"] = listed(words.input_names(result, result.features), 60)
    facts |= {"Rows": f"{result.rows:,}", "Loss": result.loss_words.label}
    if isinstance(result, Simulation):
        facts["Training sets"] = f"{result.rounds:,}"
    facts |= {name.capitalize().replace("_", " "): told for name, told in result.options.items()}
    return facts | {"Seed": str(result.seed)}


def _evidence(result: Decomposition, *more: str) -> Section:
    steps = [(step, _MEANINGS[step.key]) for step in grids.steps(result)]
    paragraphs = [" ".join([result.loss_words.meaning, *more])]
    return Section("The evidence", paragraphs, figures=figures(result, "steps"), steps=steps)


@page_of.register
def _noise(noise: Estimate) -> Page:
    limit = (
        "The floor is judged from the best models that could be fitted to these rows. A pattern "
        "that all of them miss would count as noise, so the true floor may be lower."
    )
    sections = [
        Section("The evidence", figures=figures(noise)),
        Section(LIMITS, points=[limit, _ONE_TABLE]),
    ]
    subject = "The error that no model could avoid"
    return Page("Noise floor", subject, words.noise_headline(noise), [_MEANINGS["noise"]], sections)


@page_of.register
def _decomposition(result: Decomposition) -> Page:
    return Page(
        "Decomposition",
        words.subject(result),
        words.split_headline(result),
        words.in_plain_units(result),
        [_evidence(result), Section(LIMITS, points=[*words.caveats(result), _ONE_TABLE])],
        _facts(result),
    )


@page_of.register
def _diagnosis(dx: Diagnosis) -> Page:
    advice, best = diagnosis_words.advice(dx), diagnosis_words.best_remedy(dx)
    outlook = words.outlook(dx.curve)
    to_do = [sentence for sentence in advice if sentence != outlook]
    if dx.verdict == "unclear" and not to_do:
        to_do = ["No one remedy is sure to help."]
    lead, code = diagnosis_words.how_to_run(dx, best) if best else ("", "")
    uneven = [profile.column for profile in dx.profiles if profile.uneven][:_MOST_COLUMNS]
    constant = f"Ignoring the columns altogether would give {number(dx.constant_risk.value)}."
    sections = [_evidence(dx, constant), Section(CHANGED, diagnosis_words.shift_story(dx))]
    limits = words.caveats(dx)
    if not dx.exact:
        sections += [
            Section(
                TO_DO,
                [*to_do, lead] if lead else to_do,
                code,
                figures(dx, "remedies"),
                grid=grids.remedies(dx) if dx.remedies else None,
            ),
            Section("Would more rows like these help?", [outlook], figures=figures(dx, "learning")),
            Section(
                "Where the avoidable error lies",
                diagnosis_words.hotspots(dx),
                figures=[view for view in figures(dx, "inputs") if view.column in uneven],
            ),
        ]
        limits.append(_FORECAST)
    if dx.verdict == "unclear":
        limits.insert(0, "Which part of the error matters most: the intervals are too wide to say.")
    if dx.shift is None:
        limits.append(
            "Whether the model holds up on later or different rows. To measure that, give a time "
            "column or rows from its use."
        )
    return Page(
        "Diagnosis",
        words.subject(dx),
        diagnosis_words.headline(dx),
        [*words.in_plain_units(dx), *advice[:1]],
        [*sections, Section(LIMITS, points=[*limits, _ONE_TABLE])],
        _facts(dx),
        [finding.text for finding in dx.findings],
    )


@page_of.register
def _learning(curve: LearningCurve) -> Page:
    grid = grids.learning(curve)
    sections = [
        Section("The evidence", [curve.loss_words.meaning], figures=figures(curve), grid=grid),
        Section(LIMITS, points=[*curve.notes, _FORECAST, _ONE_TABLE]),
    ]
    headline, _, detail = words.outlook(curve).partition(". ")
    return Page(
        "Learning curve", words.subject(curve), f"{headline}.", [detail], sections, _facts(curve)
    )


@page_of.register
def _simulation(result: Simulation) -> Page:
    grid = grids.simulated_coefficients(result)
    about = "The truth of a coefficient is its value in the best fit of the model's own terms."
    spread = Section("The evidence", [result.loss_words.meaning], figures=figures(result, "spread"))
    sections = [
        spread if result.heavy_tailed else _evidence(result),
        Section("The fits", figures=figures(result, "fits")),
        Section("Where the error lies", figures=figures(result, "inputs")[:_MOST_COLUMNS]),
        Section("The coefficients", [about] if grid else [], grid=grid),
        Section(LIMITS, points=[*words.caveats(result), _SIMULATED]),
    ]
    headline = words.split_headline(result)
    answer = [*words.in_plain_units(result), *words.risk_quantiles(result)]
    return Page("Simulation", words.subject(result), headline, answer, sections, _facts(result))


@page_of.register
def _comparison(result: Comparison) -> Page:
    models = {f"Model {name}": each.model for name, each in result.results.items()}
    return _contest(result, "Comparison", words.contest_headline(result), result.best, models)


@page_of.register
def _complexity(curve: ComplexityCurve) -> Page:
    choice = words.choice(curve, curve.simplest)
    facts = {
        "Best model": next(entry.result.model for entry in grids.entries(curve) if entry.best),
        "Values tried": f"{curve.parameter} = {listed([setting(v) for v in curve.values], 60)}",
    }
    return _contest(curve, "Complexity curve", words.contest_headline(curve), choice, facts)


def _contest(
    contest: Comparison | ComplexityCurve,
    kind: str,
    headline: str,
    choice: str,
    facts: dict[str, str],
) -> Page:
    entries = grids.entries(contest)
    best = next(entry.result for entry in entries if entry.best)
    to_do = [f"Of those tried, use {choice}."]
    to_do += words.sweep_advice(contest) if isinstance(contest, ComplexityCurve) else []
    if not (words.is_wild(best) or best.exact):
        term = max(("noise", "bias2", "variance"), key=lambda key: getattr(best, key).value)
        share = percent(words.share(best, getattr(best, term)))
        to_do.append(
            f"The largest part of the lowest error is {words.term_names(best)[term]} ({share}). "
            + _MEANINGS[term]
        )
    limits = words.shared_caveats(contest)
    if isinstance(best, Simulation):
        limits.append(_SIMULATED)
    else:
        limits += [
            "The best was picked on these same rows, which flatters it a little.",
            _ONE_TABLE,
        ]
    meanings = [
        f"{name.capitalize()}: {_MEANINGS[key]}" for key, name in words.term_names(best).items()
    ]
    grid = grids.contest(contest)
    sections = [
        Section(
            "The evidence", [best.loss_words.meaning], "", figures(contest), (), grid, meanings
        ),
        Section(TO_DO, to_do),
        Section(LIMITS, points=limits),
    ]
    answer = words.in_plain_units(best, "The best model")
    subject = f"Models {words.task(best)}"
    return Page(kind, subject, headline, answer, sections, facts | _facts(best, model=False))
