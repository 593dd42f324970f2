/* The spaces of the Level Zero adapter. table.h includes this inside enum space. */
ZE_TABLES, ZE_GRAPHS, LIST_SITES, IN_CAPTURE,
