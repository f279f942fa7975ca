"""The first paper's tables: networks on the same films, with paired tests."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from lungseg_monai.evaluation.comparison import published
from lungseg_monai.evaluation.comparison.runs import Network, Run
from lungseg_monai.evaluation.comparison.tables import Interval, OverSeeds, Row
from lungseg_monai.evaluation.scores import SEEN_IN_TRAINING, FilmScore, Status
from lungseg_monai.evaluation.statistics import bootstrap_intervals, holm, paired_t_test

VALIDATION = "validation"
_SIGNIFICANCE = 0.05

FilmKey = tuple[str, str]  # data set, case


@dataclass(frozen=True)
class FilmSet:
    """The films of a test set, or of the validation split, that each of its runs has scored."""

    name: str
    is_test: bool
    scores: dict[Run, list[FilmScore]]  # each list has the same films in the same order
    networks: list[Network]

    @property
    def films(self) -> list[FilmScore]:
        return next(iter(self.scores.values()))

    def values(self, network: Network, key: str) -> np.ndarray:
        """Return a row for each seed and a column for each film, with NaN where a score is unknown."""
        return np.array([[getattr(film, key) for film in self.scores[run]] for run in network.runs], float)


def gather_sets(networks: Sequence[Network]) -> tuple[list[FilmSet], list[str]]:
    """Return the validation split and each test set, and a sentence on each film or run left out."""
    found: dict[tuple[bool, str], dict[Run, dict[FilmKey, FilmScore]]] = defaultdict(
        lambda: defaultdict(dict)
    )
    evaluated = [run for network in networks for run in network.runs if run.scores]
    notes = []
    for run in evaluated:
        for film in run.scores:
            if film.group != SEEN_IN_TRAINING and film.status != Status.BAD_REFERENCE:
                key = (False, VALIDATION) if film.split == VALIDATION else (True, film.dataset)
                found[key][run][film.dataset, film.case] = film
        if seen := sum(film.group == SEEN_IN_TRAINING for film in run.scores):
            notes.append(f"{seen} films that {run.name} was trained on are left out.")

    sets = []
    for (is_test, name), films_of in sorted(found.items()):
        shared = sorted(set.intersection(*map(set, films_of.values())))
        if absent := [run.name for run in evaluated if run not in films_of]:
            notes.append(f"No scores on {name} for: {', '.join(absent)}.")
        if len(shared) < max(map(len, films_of.values())):
            notes.append(
                f"The runs were scored on different films of {name}: only the {len(shared)} in common count."
            )
        if shared:
            scores = {run: [films[key] for key in shared] for run, films in films_of.items()}
            present = (
                Network(network.name, network.bundle, [run for run in network.runs if run in scores])
                for network in networks
            )
            sets.append(FilmSet(name, is_test, scores, [network for network in present if network.runs]))
    return sets, notes


def overview(sets: Sequence[FilmSet], networks: Sequence[Network]) -> list[Row]:
    """Return each network's Dice on every set, and on each of a set's groups."""
    rows: dict[str, dict[str, object]] = {network.name: {"network": network.name} for network in networks}
    for films in sets:
        parts = np.array([film.group if films.is_test else film.dataset for film in films.films])
        chosen = {films.name: np.ones(len(parts), dtype=bool)}
        if len(set(parts)) > 1:
            chosen |= {f"{films.name} {part}": parts == part for part in sorted(set(parts) - {""})}
        for network in films.networks:
            dice = films.values(network, "dice")
            rows[network.name] |= {
                f"{name} ({among.sum()})": OverSeeds.of(dice[:, among].mean(axis=1))
                for name, among in chosen.items()
            }
    return [row for row in rows.values() if len(row) > 1]


def paper_table(films: FilmSet, networks: Sequence[Network]) -> list[Row]:
    """Return the first paper's columns: our row for each network, and under it the paper's."""
    rows: list[Row] = []
    for network in networks:
        ours = {key: OverSeeds.of(films.values(network, key).mean(axis=1)) for key in published.TEST_KEYS}
        rows.append({"network": network.name, "source": "ours", "runs": len(network.runs), **ours})
        if figures := published.TEST.get(films.name, {}).get(network.bundle):
            theirs = dict(zip(published.TEST_KEYS, figures, strict=True))
            rows.append({"network": network.name, "source": "paper", **theirs})
    return rows


def reliability_table(films: FilmSet) -> list[Row]:
    """Return what the paper does not report: Dice's interval and worst case, failures and distances."""
    has_spacing = all(film.hd95_mm is not None for scores in films.scores.values() for film in scores)
    distances = [f"{name}_{'mm' if has_spacing else 'px'}" for name in ("hd95", "surface_distance")]
    dice = np.column_stack([films.values(network, "dice").mean(axis=0) for network in films.networks])
    intervals = bootstrap_intervals(dice, [film.patient for film in films.films])
    return [
        {
            "network": network.name,
            "dice_interval": Interval(*interval),
            "worst_dice": films.values(network, "dice").min(),
            "failures": sum(film.status.is_failure for run in network.runs for film in films.scores[run]),
            **{key: OverSeeds.of(films.values(network, key).mean(axis=1)) for key in distances},
        }
        for network, interval in zip(films.networks, intervals, strict=True)
    ]


def ablation_networks(films: FilmSet) -> list[Network]:
    return [network for network in films.networks if network.bundle in published.ABLATION]


def ablation_tests(films: FilmSet) -> list[Row]:
    pairs = combinations(ablation_networks(films), 2)
    return _tests(films, [(fuller, plainer) for plainer, fuller in pairs])


def comparison_tests(films: FilmSet) -> list[Row]:
    """Test the first paper's network against those outside its ablation, or without it, every pair."""
    proposed = [network for network in films.networks if network.bundle == published.PROPOSED]
    pairs = [(second, first) for first, second in combinations(films.networks, 2)]
    if proposed:
        pairs = [(network, other) for network in proposed for other in films.networks]
    return _tests(films, [pair for pair in pairs if {n.bundle for n in pair} - set(published.ABLATION)])


def _tests(films: FilmSet, pairs: Sequence[tuple[Network, Network]]) -> list[Row]:
    if len(films.films) < 2:
        return []
    dice = {network: films.values(network, "dice") for network in films.networks}
    tests = [paired_t_test(dice[first].mean(axis=0), dice[second].mean(axis=0)) for first, second in pairs]
    rows: list[Row] = []
    for (first, second), test, p_holm in zip(pairs, tests, holm([test.p for test in tests]), strict=True):
        seeds = dice[first].mean(axis=1), dice[second].mean(axis=1)
        spreads = [sd for of_network in seeds if (sd := OverSeeds.of(of_network).sd) is not None]
        rows.append(
            {
                "network": first.name,
                "against": second.name,
                "difference": test.difference,
                "difference_interval": Interval(test.low, test.high),
                "t": test.t,
                "p": test.p,
                "p_holm": p_holm,
                "seed_spread": max(spreads, default=None),
                "finding": _finding(test.difference, p_holm, *seeds),
            }
        )
    return rows


def _finding(difference: float, p_holm: float, first_seeds: np.ndarray, second_seeds: np.ndarray) -> str:
    if p_holm >= _SIGNIFICANCE:
        return "no clear difference"
    direction = "higher" if difference > 0 else "lower"
    if first_seeds.min() <= second_seeds.max() and second_seeds.min() <= first_seeds.max():
        return f"{direction}, but the seeds overlap"
    if min(len(first_seeds), len(second_seeds)) == 1:
        return f"{direction}, but from a single seed"
    return f"{direction} with every seed"
