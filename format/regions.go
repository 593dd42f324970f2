package format

import "slices"

// RegionReader reads the memory of captures. It keeps the last capture's memory,
// since a launch mostly starts with what the launch before it had or left.
type RegionReader struct {
	// Blob reads one blob.
	Blob func(Blob) ([]byte, error)
	last map[string][]byte
}

// Read returns the contents of a capture's regions; after is nil if it is
// unfinished. Equal contents share their bytes, which must not be changed.
func (r *RegionReader) Read(c *Capture) (before, after [][]byte, err error) {
	known := map[string][]byte{}
	for _, blob := range slices.Concat(c.Before, c.After) {
		known[blob.Hash] = r.last[blob.Hash]
	}
	r.last = known
	read := func(blobs []Blob) [][]byte {
		regions := make([][]byte, len(blobs))
		for i, blob := range blobs {
			if int64(len(known[blob.Hash])) != blob.Size && err == nil {
				known[blob.Hash], err = r.Blob(blob)
			}
			regions[i] = known[blob.Hash]
		}
		return regions
	}
	before = read(c.Before)
	if !c.Unfinished {
		after = read(c.After)
	}
	return before, after, err
}
