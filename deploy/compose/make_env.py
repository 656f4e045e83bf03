"""Writes the secrets that docker-compose.yaml needs to the .env beside it, and keeps any that are already there."""

import base64
import re
import secrets
from pathlib import Path


def fill(file: Path) -> None:
    fresh = {
        "AIRFLOW_ADMIN_PASSWORD": secrets.token_hex(12),
        "AIRFLOW_API_SECRET": secrets.token_hex(32),
        "AIRFLOW_FERNET_KEY": base64.urlsafe_b64encode(secrets.token_bytes(32)).decode(),
        "AIRFLOW_JWT_SECRET": secrets.token_hex(64),
        "POSTGRES_PASSWORD": secrets.token_hex(24),
        "S3_ACCESS_KEY": secrets.token_hex(10),
        "S3_SECRET_KEY": secrets.token_hex(24),
    }
    file.touch(mode=0o600)
    file.chmod(0o600)
    kept = file.read_text()
    added = [f"{name}={value}" for name, value in fresh.items() if not re.search(rf"(?m)^(export )?{name}=\S", kept)]
    file.write_text("\n".join([*kept.splitlines(), *added, ""]))


if __name__ == "__main__":
    target = Path(__file__).resolve().parents[2] / ".env"
    fill(target)
    print(f"The secrets are in {target}. Log in to Airflow as admin, with its AIRFLOW_ADMIN_PASSWORD.")
