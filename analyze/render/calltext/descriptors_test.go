package calltext

import (
	"encoding/binary"
	"testing"

	"ptitrace/format"
)

func TestDescriptorText(t *testing.T) {
	data := make([]byte, 24)
	binary.LittleEndian.PutUint32(data[16:], 5)
	binary.LittleEndian.PutUint32(data[20:], 256)
	members := (&format.Param{Enum: "ze_event_pool_desc"}).Members()
	want := "flags = ZE_EVENT_POOL_FLAG_HOST_VISIBLE | ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP, count = 256"
	if got := string(appendDescriptor(nil, data, members, true)); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	data[8] = 0x10
	if got := string(appendDescriptor(nil, data[:18], members, true)); got != "pNext = 0x10" {
		t.Errorf("a cut-off descriptor reads %q", got)
	}
}
