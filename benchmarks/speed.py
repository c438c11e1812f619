"""Time kgcomplete beside its peers, on the same data, threads and device: a GPU if there is one."""

import os

import torch
from runs import chosen, in_new_process, once, show
from speed_command import OLD_RELEASE, old_release
from speed_functions import FUNCTION_GRAPHS, functions
from speed_prediction import completion, evaluation, new_entities
from speed_setup import DEVICE
from speed_text import encoding, parsing, quantization
from speed_training import epoch, quick_pipeline, time_to_mrr

MACHINE = f"{DEVICE.type}{torch.get_num_threads()}"
CONTESTS = {
    contest.__name__: contest
    for contest in (
        epoch,
        time_to_mrr,
        quick_pipeline,
        evaluation,
        completion,
        new_entities,
        *[old_release] * (OLD_RELEASE in os.environ),
        encoding,
        quantization,
        parsing,
    )
}


def main() -> None:
    for part in chosen(__doc__, [*CONTESTS, *FUNCTION_GRAPHS]):
        if part in CONTESTS:
            rows = in_new_process(once, CONTESTS[part], MACHINE)
        else:
            rows = in_new_process(once, functions, MACHINE, part)
        show(
            f"{part}, on {MACHINE}",
            {row: {k: f"{v:.4g}" for k, v in rows[row].items()} for row in rows},
        )


if __name__ == "__main__":
    main()
