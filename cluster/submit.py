"""The script for `ray submit`. It starts a search on the cluster, or resumes the one that --out already holds.

    ray submit cluster/on-premises.yaml cluster/submit.py -- --data cifar10 --out runs/cifar10

Arguments that begin with a command, such as `resume runs/cifar10 --evaluations 900`, go to nsganet as they are.
Only this file is uploaded, so it hands over to the package that the cluster file installed on the head.
"""

import os
import sys

if __name__ == "__main__":
    arguments = sys.argv[1:]
    if not arguments or arguments[0].startswith("-") or arguments[0] == "search":
        options = arguments[1:] if arguments[:1] == ["search"] else arguments
        arguments = ["search", "--resume", "--out", "runs/search", *options]  # a later --out wins
    os.environ.setdefault("RAY_ADDRESS", "auto")  # `ray submit` leaves it unset, and we would start a Ray of our own
    os.execv(sys.executable, [sys.executable, "-P", "-m", "nsganet.driver", *arguments])
