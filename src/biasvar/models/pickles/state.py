"""A model pickles as a numbered state.

Each public model also sets `__module__` to "biasvar", so that a pickle has its public name.
"""

from copy import deepcopy
from typing import Any, Self

from biasvar.errors import InputError
from biasvar.models.pickles.migration import from_unnumbered
from biasvar.models.pickles.parts import packed, unpacked

FORMAT = 2


class Pickled:
    def _to_store(self) -> dict[str, Any]:
        """The attributes that a pickle keeps."""
        return dict(vars(self))

    def __getstate__(self) -> dict[str, Any]:
        return {**packed(self._to_store(), {}), "_format": FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        number = state.pop("_format", None)
        if number is None:
            state = from_unnumbered(state)
        elif number > FORMAT:
            raise InputError(
                f"This model was pickled in format {number}, and this release reads up to "
                f"{FORMAT}. Upgrade biasvar."
            )
        vars(self).update(unpacked(state, {}))

    # Copies would go through the state, and lose what it leaves out.
    def __copy__(self) -> Self:
        copy = object.__new__(type(self))
        vars(copy).update(vars(self))
        return copy

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        copy = memo[id(self)] = object.__new__(type(self))
        vars(copy).update(deepcopy(vars(self), memo))
        return copy
