"""`tankppo report`."""

import argparse

from tankppo.cli.options import add_json, add_plugins, load_plugins
from tankppo.cli.output import log, print_json
from tankppo.io.files import user_path, write_atomically


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="a run in the store")
    parser.add_argument("-o", "--output", type=user_path, metavar="FILE", help="write it here (in the run's folder)")
    add_plugins(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> None:
    from tankppo.store.catalogue import Store
    from tankppo.training.reports.run_history import gather_history
    from tankppo.training.reports.run_page import run_page
    from tankppo.training.workers.local import open_workers

    store = Store()
    load_plugins(args)
    with open_workers() as workers:
        history = gather_history(store, args.run, workers)
    path = (args.output or store.run_folder(args.run)).absolute()
    path = path / "report.html" if path.is_dir() else path
    write_atomically(path, run_page(history).encode())
    log.info("The report is %s", path)
    if args.json:
        print_json({"run": args.run, "report": str(path)})
