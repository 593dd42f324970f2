//go:build !linux

package addrspace

func measureRoom() int64 { return Unlimited }
