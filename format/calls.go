package format

// Unreturned is the duration of a call whose thread or process ended inside it,
// or that was still running when recording ended.
const Unreturned = -1
