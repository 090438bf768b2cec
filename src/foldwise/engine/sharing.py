"""What a search shared, and why the rest was not."""

from collections import Counter
from dataclasses import dataclass, field

from foldwise.engine.outcome import Batch, Work


@dataclass(repr=False)
class Sharing:
    """How much work a search saved. Print it for the details.

    Attributes
    ----------
    requested : int
        Candidates times folds: the fits that scikit-learn would run, before its refit.
    restored : int
        Evaluations read from the store.
    """

    requested: int = 0
    restored: int = 0
    _fits: Counter[Work] = field(default_factory=Counter)
    _served: Counter[Work] = field(default_factory=Counter)

    @property
    def fitted(self) -> int:
        """The model fits really run. A shortcut's shared fit counts once."""
        return sum(count for work, count in self._fits.items() if work.final)

    def count(self, batch: Batch) -> None:
        """Add the work behind a batch."""
        self._fits.update(batch.fits)
        self._served.update(batch.served)

    def __repr__(self) -> str:
        lines = [f"{self.requested:,} fits requested, {self.fitted:,} run"]
        lines[0] += f", {self.restored:,} restored from the store." if self.restored else "."
        for work in sorted(self._served, key=lambda work: (work.final, work.estimator)):
            fits, served = self._fits[work], self._served[work]
            line = f"  {work.estimator}: {fits:,} {'fit' if fits == 1 else 'fits'} for {served:,}"
            if work.shortcut:
                line += f"; shared {work.how}"
            elif work.final:
                line += f"; fitted plainly, as {work.how}"
            elif fits < served:
                line += "; shared by the candidates that agree up to this step"
            lines.append(f"{line}.")
        return "\n".join(lines)
