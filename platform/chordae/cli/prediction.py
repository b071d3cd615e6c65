"""`chordae predict` and `chordae serve`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import chordae
from chordae.cli import options

Log = Annotated[bool, Option(help="Add to the workspace's scoring log, which `chordae drift` reads.")]


def predict(
    model: options.Model,
    source: Annotated[Path, Argument(metavar="INPUT", help="A manifest, a folder or one recording.")],
    out: Annotated[
        Path, Option(help="The table to write: CSV, TSV, XLSX or Parquet. For masks, a folder will do.")
    ],
    explain: Annotated[
        bool,
        Option("--explain", help="Also write attention and any overlays, into a new folder beside --out."),
    ] = False,
    log: Log = True,
    other_site: options.OtherSite = False,
    missing_code: options.MissingCodes = None,
    true_value: options.TrueValues = None,
) -> None:
    """Score raw files with a registered model."""
    chordae.predict(**locals())


def serve(
    model: options.Model,
    host: Annotated[
        str, Option(help="The address to listen on. Any but loopback needs a token.")
    ] = "127.0.0.1",
    port: Annotated[
        int, Option(min=0, max=65535, help="The port to listen on. 0 takes any free one.")
    ] = 8000,
    max_upload: Annotated[int, Option(min=1, metavar="MIB", help="The largest request, in mebibytes.")] = 512,
    refresh: Annotated[
        float,
        Option(min=0, max=86400, metavar="SECONDS", help="How often to look up an alias again. 0: never."),
    ] = 30,
    log: Log = True,
    token_file: Annotated[
        Path | None,
        Option(metavar="FILE", help="Holds the token that clients send. Default: CHORDAE_SERVE_TOKEN."),
    ] = None,
) -> None:
    """Score uploaded examinations over HTTP."""
    chordae.serve(**locals())
