/* A malloc and a free for small blocks of one size, for what is needed once for each command. */
#pragma once

enum { BLOCK_BYTES = 40 };
void *take_block(void);
void give_block(void *block);
