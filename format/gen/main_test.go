package main

import (
	"strings"
	"testing"
)

func TestFaultyDeclarationsAreRefused(t *testing.T) {
	const time = "At int64 `column:\"at\" coding:\"delta\" set:\"Time\" holds:\"time\"`\n"
	for fields, want := range map[string]string{
		time + "N int64": "needs one name and its tags",
		time + "N int64 `column:\"n\" coding:\"run\" set:\"Sizes\"`":                   "known coding",
		time + "N int64 `column:\"n\" coding:\"since Later\" set:\"Sizes\"`":           "earlier field",
		time + "N int64 `column:\"n\" coding:\"runs\" set:\"Sizes\" holds:\"thread\"`": "cannot hold a thread",
		"N int64 `column:\"n\" coding:\"runs\" set:\"Sizes\"`":                         "the set Time has 0 columns",
	} {
		_, err := generate("t.go", "package format\n//format:table rows:\"rows\"\ntype Row struct {\n"+fields+"\n}")
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", fields, err, want)
		}
	}
}
