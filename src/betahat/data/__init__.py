"""Where rows come from: tables in memory, files read in batches, and Dask."""
