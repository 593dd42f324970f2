package format

import (
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/vmihailenco/msgpack/v5"
)

func TestTheParserRefusesRulesThatMeanNothing(t *testing.T) {
	const row = "status f(kernel k, u32 index, size size, bytes[size] value, ptr p) "
	for rules, want := range map[string]string{
		"biulds":               `there is no rule "biulds"`,
		"writes=q":             `there is no parameter "q"`,
		"waits=blocking":       `there is no parameter "blocking"`,
		"releases=object":      `there is no parameter "object"`,
		"writes":               `there is no parameter "always"`,
		"copies=p":             "want two or three parameters",
		"sets=index,p,size":    "must be bytes",
		"in_order=value":       "want PARAM:BIT",
		"work=much":            "work is kernel or transfer",
		"asks=CL_INVALID_SIZE": "want a status",
	} {
		if _, err := parseFunction(OpenCL, row+rules); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", rules, err)
		}
	}
	if _, err := parseConventions("hex"); err == nil {
		t.Error("an unknown convention gave no error")
	}
}

func builtinFunction(name string) *Function { return &Builtin().Functions[Builtin().Lookup(name)] }

func TestQueuesAndEventsAreFoundByTheirTypes(t *testing.T) {
	for name, want := range map[string][3]string{
		"clEnqueueReadBuffer":                      {"commandQueue", "eventWaitList", "event"},
		"clEnqueueCommandBufferKHR":                {"queues", "eventWaitList", "event"},
		"clWaitForEvents":                          {"", "eventList", ""},
		"clFlush":                                  {},
		"zeCommandListAppendQueryKernelTimestamps": {"hCommandList", "phWaitEvents", "hSignalEvent"},
		"zeCommandListAppendEventReset":            {"hCommandList", "", ""},
		"zeCommandQueueExecuteCommandLists":        {"hCommandQueue", "", "hFence"},
		"zeEventHostSynchronize":                   {"", "hEvent", ""},
		"zeFenceHostSynchronize":                   {"", "hFence", ""},
	} {
		f := builtinFunction(name)
		var got [3]string
		for i, place := range []Place{f.Meaning.Queue, f.Meaning.WaitList, f.Meaning.Signal} {
			if place != 0 {
				got[i] = f.Params[place.Index()].Name
			}
		}
		if got != want {
			t.Errorf("the queue, the wait list and the signal of %s are %q", name, got)
		}
	}
}

func TestAnOlderTableGetsMeaningsByName(t *testing.T) {
	const older = "status clEnqueueFillBuffer(queue q, u32 extra, mem buffer) command=transfer\n" +
		"status clEnqueueCopyBuffer(queue q, mem to) command=transfer\n" +
		"status clUnheardOf(queue q) waits"
	api := &API{}
	if err := api.parse(OpenCL, older); err != nil {
		t.Fatal(err)
	}
	api.adoptMeanings()
	for i, want := range []Meaning{
		{Work: TransferCommand, Enqueues: true, Queue: placeAt(0), Target: placeAt(2), HasStatus: true},
		{},
		{Waits: true, Queue: placeAt(0), HasStatus: true},
	} {
		if diff := cmp.Diff(want, api.Functions[i].Meaning); diff != "" {
			t.Errorf("%s (-want +got):\n%s", api.Functions[i].Name, diff)
		}
	}
}

func TestEachAPIHasItsOwnErrors(t *testing.T) {
	const notReady = 1
	cl, ze := builtinFunction("clFlush"), builtinFunction("zeEventQueryStatus")
	if !cl.IsError(notReady) || ze.IsError(notReady) || !ze.IsError(0x78000005) || cl.IsError(0) {
		t.Error("a status was taken for the wrong thing")
	}
}

// The library encodes every field that has a name in a trace, so one that encode leaves out shows here.
func TestTheTableIsEncodedWithAllItsFields(t *testing.T) {
	byLibrary, err := msgpack.Marshal(Builtin().Functions)
	if err != nil {
		t.Fatal(err)
	}
	var decoded [2][]map[string]any
	for i, packed := range [][]byte{byLibrary, Builtin().encode(nil)} {
		if err := msgpack.Unmarshal(packed, &decoded[i]); err != nil {
			t.Fatal(err)
		}
	}
	for i, want := range decoded[0] {
		if want["params"] == nil {
			want["params"] = []any{}
		}
		if got := decoded[1][i]; !reflect.DeepEqual(want, got) {
			t.Fatalf("want %v\ngot %v", want, got)
		}
	}
}
