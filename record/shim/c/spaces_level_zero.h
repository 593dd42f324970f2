/* The spaces of the Level Zero adapter. table.h includes this inside enum space. */
ZE_STATES, LIST_SITES, IN_CAPTURE,
