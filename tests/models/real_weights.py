"""Checks the example programs against PyTorch, on weights that it downloads from Hugging Face.

Usage: real_weights.py FOLDER, where FOLDER holds the programs sentence_embeddings,
sentence_embeddings_int8 and classify_image.
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import timm
import torch
from huggingface_hub import snapshot_download
from transformers import AutoModel, logging

TOLERANCE = 1e-4
# Of 1 minus the cosine between a sentence in int8 and in float.
INT8_TOLERANCE = 0.02
# The lengths of the sentences of each batch.
BERTS = {
    "sentence-transformers/all-MiniLM-L6-v2": [[1], [16], [128], [7, 33, 20], [512, 3], range(4, 129, 4)],
    "google-bert/bert-base-uncased": [[384], [9, 50, 31]],
}
RESNET = "timm/resnet18.a1_in1k"
IMAGES = [(1, 3, 224, 224), (3, 3, 97, 160)]

# Each is a title, an error and its tolerance.
Errors = Iterator[tuple[str, float, float]]


def download(repository: str) -> str:
    return str(snapshot_download(repository, allow_patterns=["config.json", "model.safetensors"]))


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def distance(file: Path, expected: torch.Tensor, where: torch.Tensor | bool = True) -> float:
    found = torch.from_numpy(np.load(file))
    return float((found - expected)[where].abs().max()) if found.shape == expected.shape else np.inf


def check_bert(program: Path, repository: str, batches: Sequence[Sequence[int]], out: Path) -> Errors:
    folder = download(repository)
    model = AutoModel.from_pretrained(folder).eval()
    for lengths in batches:
        sentences = [torch.randint(1000, 30000, (length,)) for length in lengths]
        for ids in sentences:
            ids[-1], ids[0] = 102, 101
        arguments = ("--out", out, folder, *(",".join(map(str, ids.tolist())) for ids in sentences))
        run(program, *arguments)
        padded = torch.nn.utils.rnn.pad_sequence(sentences, batch_first=True)
        mask = padded != 0
        tokens = model(padded, attention_mask=mask).last_hidden_state
        means = (tokens * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
        title = f"{repository}, {len(lengths)} x {max(lengths)}"
        # What padding gives is of no use, and there PyTorch itself is over 1e-4 from float64.
        yield f"{title}, tokens", distance(out / "tokens.npy", tokens, mask), TOLERANCE
        embeddings = torch.nn.functional.normalize(means)
        yield f"{title}, sentences", distance(out / "sentences.npy", embeddings), TOLERANCE
        run(f"{program}_int8", *arguments)
        cosines = (torch.from_numpy(np.load(out / "sentences.npy")) * embeddings).sum(1)
        yield f"{title}, int8", 1 - float(cosines.min()), INT8_TOLERANCE


def check_resnet(program: Path, out: Path) -> Errors:
    folder = download(RESNET)
    model = timm.create_model("resnet18", checkpoint_path=f"{folder}/model.safetensors").eval()
    for shape in IMAGES:
        # Smooth, as pictures are.
        images = torch.nn.functional.interpolate(torch.randn(shape[0], 3, 20, 20), shape[2:], mode="bicubic")
        np.save(out / "images.npy", images.numpy())
        run(program, "--out", out / "logits.npy", folder, out / "images.npy")
        yield (
            f"{RESNET}, {' x '.join(map(str, shape))}, logits",
            distance(out / "logits.npy", model(images)),
            TOLERANCE,
        )


def main() -> int:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    programs, passed = Path(sys.argv[1]).resolve(), True
    torch.manual_seed(1)
    logging.set_verbosity_error()
    with tempfile.TemporaryDirectory() as scratch, torch.no_grad():
        out = Path(scratch)
        checks = [check_bert(programs / "sentence_embeddings", *each, out) for each in BERTS.items()]
        for check in (*checks, check_resnet(programs / "classify_image", out)):
            for title, error, tolerance in check:
                print(f"{'ok' if error <= tolerance else 'FAILED':6} {error:.1e}  {title}", flush=True)
                passed = passed and error <= tolerance
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
