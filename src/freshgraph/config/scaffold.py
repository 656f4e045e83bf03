"""A new project, small enough to read and ready to run."""

import os
from pathlib import Path

from freshgraph.config.schemas import FOLDER, write_schemas
from freshgraph.errors import UsageError

_FILES = {
    "freshgraph.yaml": """\
# yaml-language-server: $schema=schemas/freshgraph.json
# Every IRI in the graph starts with this. Choose it now: changing it later renames everything.
base: https://kg.example.com/
ledger: state/ledger
targets:
  graph: {type: oxigraph, path: state/graph}
""",
    "mappings/companies.yaml": """\
# yaml-language-server: $schema=../schemas/mapping.json
# One file like this for each source.
source_name: companies
primary_key: id
entity: company
type: schema:Organization
schedule: "@daily"
extract:
  path: data/companies.csv  # with {ds} in the path, past dates can be backfilled
predicate_mapping:
  name: schema:legalName
  founded: {predicate_uri: schema:foundingDate, obj_datatype: date}
  parent_id: {predicate_uri: schema:parentOrganization, references: companies}
""",
    "data/companies.csv": "id,name,founded,parent_id\n1,Example Holdings,1998-04-01,\n2,Example Labs,2019-09-16,1\n",
    "dags/freshgraph_dags.py": '''\
"""The Airflow DAGs of this project, or of the one that FRESHGRAPH_PROJECT names."""

from pathlib import Path

from freshgraph.airflow.dags import build_dags

globals().update(build_dags(Path(__file__).resolve().parent.parent))
''',
    "plugins/freshgraph_pages.py": '''\
"""The on-call pages of this project, or of the one that FRESHGRAPH_PROJECT names."""

from pathlib import Path

from freshgraph.airflow.plugin import build_plugin

Pages = build_plugin(Path(__file__).resolve().parent.parent)
''',
    ".gitignore": "state/\n__pycache__/\n",
}


def init(directory: str | os.PathLike[str]) -> list[Path]:
    """Start a project and return the files written. No existing file is touched."""
    root = Path(directory)
    if existing := next(root.glob("freshgraph.*"), None):
        raise UsageError(f"{existing} already exists. Choose another folder, or add a mapping to this project.")
    new = {root / name: text for name, text in _FILES.items() if not (root / name).exists()}
    for path, text in new.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
    return [*new, *([] if (root / FOLDER).exists() else write_schemas(root))]
