"""How much data is handled at once, and the sizes at which one method gives way to another.

Tests shrink them, to send small data along the paths of large data and find the same results:
`monkeypatch.setattr(SIZES, "chunk_rows", 200)`. So read a size where it is used, not on import.
"""

from dataclasses import dataclass


@dataclass(slots=True)
class Sizes:
    """A cell is one number of a table or a matrix."""

    # Files
    chunk_rows: int = 1 << 20
    chunk_cells: int = 1 << 24  # each chunk costs a thousand calls, so long ones are quicker
    chunk_characters: int = 1 << 23  # small chunks reuse their memory; wide tables get four times this
    most_spooled_bytes: int = 1 << 27  # parsed text beyond this goes to a temporary file
    most_cells_in_memory: int = 20_000_000  # files with more are read afresh in each pass
    scattered_cells: int = 1 << 20  # of rows from all over the files, which show where quantiles lie

    # Frames in memory
    most_copied_rows: int = 5_000  # longer columns are shared with the user, and watched for changes

    # Blocks of the model matrix
    block_cells: int = 1 << 19  # fits the processor's cache, yet keeps threads from waiting for each other
    fewest_block_rows: int = 4096
    fewest_threaded_cells: int = 10_000  # less is not worth handing to threads
    fewest_grouped_cells: int = 50_000  # below this size of X, plain columns are quicker than group sums
    fewest_grouped_columns: int = 4

    # The solver
    fewest_eliminated_levels: int = 150  # a factor with so many columns stays out of the dense matrices
    most_dense_columns: int = 12_000  # more are refused wherever a matrix of columns by columns is needed
    most_thorough_cells: int = 100_000  # up to this size of X, twice the digits cost next to nothing

    # Choosing and testing terms
    most_reduced_columns: int = 1_000  # with more, and a factor eliminated, selection refits each model
    fewest_refitted_columns: int = 500  # from here on, car's tests of terms are quicker by another fit
    subset_batch_cells: int = 1 << 17  # what a batch of regsubsets' nodes holds, to stay in the cache


SIZES = Sizes()
