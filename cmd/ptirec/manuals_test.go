//go:build linux

package main

import (
	"testing"

	"ptitrace/internal/manuals"
)

func TestManuals(t *testing.T) { manuals.Test(t, newRoot(&invocation{})) }
