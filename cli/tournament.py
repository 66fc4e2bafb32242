"""`tankppo tournament`."""

import argparse
import contextlib
from pathlib import Path
from typing import TYPE_CHECKING

from tankppo.cli.options import add_json, add_plugins, bounded, load_plugins
from tankppo.cli.output import command_line, log, print_json, print_table, warn
from tankppo.errors import UserError, printable
from tankppo.io.files import user_path, write_atomically
from tankppo.training.evaluation.wording import with_interval
from tankppo.training.tournament import rules

if TYPE_CHECKING:
    from tankppo.store.catalogue import Store
    from tankppo.training.tournament.folder import TournamentFolder
    from tankppo.training.tournament.play import Tournament
    from tankppo.training.tournament.standings import Standings

_MAX_MATCHES = 256
_MAX_MATRIX_COLUMNS = 24
_CSV_FILE, _PAGE_FILE = "results.csv", "report.html"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, rounds = parser.add_argument, bounded(int, 1, rules.MAX_ROUNDS)
    kinds = "a sparring bot, a snapshot, a bot directory, or a root folder of bot directories"
    add("opponents", nargs="*", metavar="OPPONENT", help=kinds)
    add("--rounds", type=rounds, metavar="N", help=f"for each pair ({rules.ROUNDS})")
    per_game = f"bots start afresh for each game (a quarter of the rounds, up to {rules.ROUNDS_PER_GAME})"
    add("--rounds-per-game", type=rounds, metavar="N", help=per_game)
    add("--game-type", choices=rules.GAME_TYPES, help="classic is 1v1 that teams may enter too (1v1)")
    add("--name", help="keep it in the store, with its CSV and page; the same name again resumes it")
    add("--csv", type=user_path, metavar="FILE", help="write the results here, for a spreadsheet")
    add("--html", type=user_path, metavar="FILE", help="write the results here, as a page")
    add("--matches", type=bounded(int, 1, _MAX_MATCHES), metavar="N", help="games at once (one more than the cores)")
    add_plugins(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> None:
    from tankppo.store.catalogue import Store
    from tankppo.training.tournament.entries import anchored
    from tankppo.training.tournament.folder import TournamentFolder
    from tankppo.training.tournament.standings import standings_of

    store = Store()
    load_plugins(args)
    folder = None if args.name is None else TournamentFolder(store, args.name)
    names, tournament = _draw_up(args, store, folder)
    with folder.locked() if folder else contextlib.nullcontext():
        if folder:
            tournament.resume(folder.read_results())
            folder.write_settings([anchored(store, name) for name in names], tournament.rules)
        _play(args, tournament, folder)
        results = tournament.results()
        standings = standings_of(args.name, tournament.entries, tournament.rules, results, tournament.failures)
        if args.json:
            print_json(standings)
        else:
            _print_standings(standings)
        _write_files(args, standings, folder)
    if not results:
        raise UserError("there is no ranking, since fewer than two entrants could play")


def _draw_up(
    args: argparse.Namespace, store: "Store", folder: "TournamentFolder | None"
) -> tuple[list[str], "Tournament"]:
    """Checks every name and file, and changes nothing."""
    from tankppo.training.tournament.entries import find_entries
    from tankppo.training.tournament.play import Tournament

    earlier = folder.read_settings() if folder else None
    if earlier and args.game_type not in (None, earlier.rules.game_type):
        raise UserError(f"the tournament {args.name} is {earlier.rules.game_type}; give another --name")
    if folder and not (earlier or args.opponents):
        known = f"; there are: {', '.join(folder.neighbours())}" if folder.neighbours() else ""
        raise UserError(f"there is no tournament {args.name!r} to resume{known}. To start it, name its entrants")
    names = args.opponents or (earlier.entrants if earlier else [])
    chosen = rules.choose_rules(args.game_type, args.rounds, args.rounds_per_game, earlier.rules if earlier else None)
    return names, Tournament(find_entries(store, names, chosen.game_type), chosen)


def _play(args: argparse.Namespace, tournament: "Tournament", folder: "TournamentFolder | None") -> None:
    from tankppo.cli.tournament_progress import progress_display
    from tankppo.training.workers.local import usable_cores

    unit = "groups" if tournament.rules.game_type == "melee" else "pairs"
    try:
        with progress_display(unit, to_stderr=args.json) as show:
            tournament.play(args.matches or usable_cores() + 1, folder.add_result if folder else lambda *_: None, show)
    except (KeyboardInterrupt, UserError):
        plugins = [word for path in args.plugin for word in ("--plugin", path)]
        if folder:
            warn(f"stopped. To resume: {command_line('tournament', '--name', folder.name, *plugins)}")
        else:
            warn("stopped. Only a tournament with a --name can be resumed")
        raise


def _print_standings(standings: "Standings") -> None:
    from tankppo.training.tournament.wording import remarks, summary

    ranked, rows = standings.ranked, []
    columns = ranked if len(ranked) <= _MAX_MATRIX_COLUMNS else []
    for number, row in enumerate(standings.entrants, start=1):
        if row.aps is None or row.aps_interval is None:
            rows.append(["", row.name, "failed" if row.failed else "met nobody"])
        else:
            pairs = (standings.matrix.get((row.name, other.name)) for other in columns)
            shares = (f"{100 * pair.share:.0f}" if pair else "-" for pair in pairs)
            rows.append([str(number), row.name, with_interval(row.aps, row.aps_interval), f"{row.rating:.0f}", *shares])
    print(f"\n{summary(standings)}")
    if columns:
        print("The numbered columns are the row's share against each entrant, in percent.")
    elif ranked:
        print("The matrix of shares is too wide for a terminal: see --csv, --html or --json.")
    print()
    print_table(["", "entrant", "APS", "rating", *map(str, range(1, len(columns) + 1))], rows, text_columns=2)
    if lines := remarks(standings):
        print("", *lines, sep="\n")
    for row in standings.entrants:
        if row.error:
            print(f"\n{row.name} failed, and none of its games count:")
            print(*(f"  {printable(line)}" for line in row.error.split("\n")), sep="\n")


def _write_files(args: argparse.Namespace, standings: "Standings", folder: "TournamentFolder | None") -> None:
    """One that cannot be written does not cost the others."""
    from tankppo.training.tournament.page import page
    from tankppo.training.tournament.spreadsheet import spreadsheet

    problems, home = [], folder.path if folder else None
    files: list[tuple[str, Path | None, str, bytes]] = [
        ("CSV", args.csv, _CSV_FILE, spreadsheet(standings)),
        ("page", args.html, _PAGE_FILE, page(standings).encode()),
    ]
    for kind, chosen, usual_name, data in files:
        for place in filter(None, (home, chosen)):
            path = place.absolute() / usual_name if place.is_dir() else place.absolute()
            try:
                write_atomically(path, data)
                log.info("The %s is %s", kind, path)
            except UserError as error:
                problems.append(str(error))
    if problems:
        raise UserError("\n".join(problems))
