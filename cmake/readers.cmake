# The libraries that read tables.
need_module(uchardet libuchardet-dev)
find_library(CSV_LIBRARY csv)
need(CSV_LIBRARY libcsv-dev)
list(APPEND libraries ${CSV_LIBRARY})
