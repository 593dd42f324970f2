package analyze

import (
	"reflect"
	"sync"
)

// Derived returns the run's one value of a type, which derive makes at the first call. It is how the
// layers above keep what they have worked out. A value that a growing run outdates must catch up by itself.
func Derived[T any](r *Run, derive func() T) T {
	once, _ := r.derived.LoadOrStore(reflect.TypeFor[T](), sync.OnceValue(derive))
	return once.(func() T)()
}
