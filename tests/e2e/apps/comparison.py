"""Runs each step as a tenant and on a private broker, and requires the same output."""

import re
import shlex

from tests.e2e.support.waiting import at_once

# What differs between any two runs, proxy or not.
VOLATILE = [
    (r"--bootstrap-server \S+ --command-config \S+", "<connection>"),
    (r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "<uuid>"),
    (r"(?<=TopicId: )\S{22}", "<topic id>"),
    (r"\b1\d{12}\b", "<time>"),
    (r"\d{4}-\d\d-\d\dT[\d:.]+Z?", "<time>"),
]


class Comparison:
    """The names in a step end in `{}`, which stands for a suffix that no other test uses.

    The private broker is shared with other tests, so its listings are cut down to those names. The tenant's never are.
    """

    def __init__(self, tenant, private, suffix):
        self.users = [tenant, private]
        self._private = private
        self._suffix = suffix

    def name(self, text):
        return text.replace("{}", self._suffix)

    def each(self, step):
        return at_once(step, self.users)

    def run(self, line, shows, *, input="", listing=False, mask=None):
        """`shows` is a pattern for the output, so that two runs that fail alike do not pass."""
        tool, *args = shlex.split(self.name(line))

        def outcome(user):
            result = user.tool(tool, *args, input=input, check=False)
            rows = result.stdout.splitlines()
            # Stack frames and log lines are left out, but not the exceptions in them.
            rows += set(re.findall(r"(?m)^\w.*|[\w.]+Exception: .*", result.stderr))
            if listing and user is self._private:
                rows = [row for row in rows if self._is_heading(row) or self._is_ours(row)]
            return {"status": result.returncode, "rows": self._normalise(rows, mask)}

        through_proxy, private = self.each(outcome)
        assert re.search(self.name(shows), "\n".join(private["rows"])), f"{line}: {private}"
        assert through_proxy == private, line

    @staticmethod
    def _is_heading(row):
        return row.startswith(("GROUP ", "TransactionalId "))

    def _is_ours(self, row):
        return re.match(rf"[a-z-]+{self._suffix}\b", row)

    @staticmethod
    def _normalise(rows, mask):
        # Tools pad their tables, and print some in the order of a hash.
        text = "\n".join(" ".join(row.split()) for row in rows if row.strip())
        for pattern, placeholder in VOLATILE + ([(mask, "<masked>")] if mask else []):
            text = re.sub(pattern, placeholder, text)
        return sorted(text.splitlines())
