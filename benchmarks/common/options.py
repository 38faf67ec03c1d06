"""The arguments that the scripts share."""

import argparse
from pathlib import Path

from .tables import RESULTS


def parser_for(description):
    return argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)


def add_data(parser, images):
    parser.add_argument("data", help="a data set's folder or name")
    parser.add_argument("--images", type=int, default=images, help="to train on. Fewer are for trying the script out")
    parser.add_argument("--results", type=Path, default=RESULTS, help="the folder of stored trainings")
