"""Reads the published data, none of which is kept in this project."""

import gzip
import json
from pathlib import Path


def read_json(data_dir, stem):
    return json.loads(gzip.decompress(Path(data_dir, f"{stem}.json.gz").read_bytes()))


def read_recordings(data_dir):
    recordings = []
    for path in sorted(Path(data_dir).glob("retail_conversations*.jsonl*")):
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        recordings += [json.loads(line) for line in content.splitlines() if line.strip()]
    return recordings
