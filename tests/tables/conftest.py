import pytest

import biasvar as bv


@pytest.fixture
def read(tmp_path):
    """Save text or bytes as a file, and read it."""

    def read_saved(content, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return bv.read_table(path, **options)

    return read_saved


@pytest.fixture
def column(read):
    """Read cells as one quoted column of a file."""

    def read_cells(cells, **options):
        lines = [f'{row},"{cell}"' for row, cell in enumerate(cells)]
        return read("\n".join(["n,v", *lines]), **options)["v"].to_list()

    return read_cells
