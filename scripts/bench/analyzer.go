package main

func (b *bench) analyzerCases() []benchCase { return nil }
