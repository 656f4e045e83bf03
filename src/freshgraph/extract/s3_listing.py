"""A bucket's objects, each with a stamp that changes when it does."""

from freshgraph.s3 import Prefix


class Listing(Prefix):
    def etags(self, start: str) -> dict[str, str]:
        """Of the objects whose keys begin with `start`, in order of key."""
        with self._translated("list", start):
            pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=self.bucket, Prefix=start)
            return dict(sorted((each["Key"], each["ETag"]) for page in pages for each in page.get("Contents", ())))
