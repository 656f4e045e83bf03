"""`MODEL SENTENCES` tags a JSON list of sentences, in batches by length, and does nothing else."""

import json
import sys
from pathlib import Path

from transformers import pipeline

tagger = pipeline("token-classification", model=sys.argv[1], aggregation_strategy="first")
tagger(sorted(json.loads(Path(sys.argv[2]).read_text()), key=len), batch_size=16)
