"""Let another process prove that its user's code, and the state which that reads, are ours.

A pickle names an importable function without its code or its module's variables. A worker that
imports it may find an edited file, and lacks whatever was changed at run time.
"""

import secrets
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field

from foldwise.engine.code.fingerprint import Fingerprinter, Unidentifiable, any_version
from foldwise.engine.code.origin import Address, version_of

_THIS_PROCESS = secrets.token_hex(8)


class OtherCode(Exception):
    """A worker has other code or state than the caller. The message says where."""


class CodeReader:
    """Finds the user's code in values, and digests it as it is in this process."""

    def __init__(self) -> None:
        self.found = Fingerprinter(any_version, lenient=True)
        self._digests: dict[Address, str] = {}

    def read(self, value: object) -> None:
        """Find the code that a value runs."""
        try:
            self.found.of(value)
        except (Unidentifiable, ImportError):
            return  # what was found on the way still counts

    def digest(self, address: Address) -> str:
        """Digest what an address names here."""
        if address not in self._digests:
            try:
                self._digests[address] = self.found.of(address.resolve()).hex()
            except Exception:  # importing an edited module may raise anything
                self._digests[address] = ""
        return self._digests[address]

    def digests(self, copied: bool) -> dict[Address, str]:
        """Digest what another process looks up by name, if the modules are `copied` or not."""
        addresses = [*self.found.imported, *([] if copied else self.found.pickled)]
        return {address: self.digest(address) for address in addresses}

    def first_difference(self, digests: Mapping[Address, str]) -> Address | None:
        """Return an address at which this process has something else."""
        return next((each for each, own in digests.items() if self.digest(each) != own), None)


@dataclass(frozen=True)
class Proof:
    """What a worker must have: digests of the user's code, and versions of libraries."""

    digests: dict[Address, str]
    libraries: dict[str, str]
    process: str = field(default=_THIS_PROCESS)

    def check(self, reader: CodeReader) -> None:
        """Raise `OtherCode` unless this process has it all."""
        if self.process == _THIS_PROCESS:
            return
        if address := reader.first_difference(self.digests):
            raise OtherCode(str(address))
        for library, version in self.libraries.items():
            if library in sys.modules and version_of(library) != version:
                raise OtherCode(f"the version of {library}")
