// Package partition splits a list by a key.
package partition

// By returns the items of each key. It keeps the order of the items, and of the keys as they first occur.
func By[Item any, Key comparable](items []Item, keyOf func(Item) Key) (parts [][]Item) {
	places := map[Key]int{}
	for _, item := range items {
		key := keyOf(item)
		place, known := places[key]
		if !known {
			place = len(parts)
			places[key] = place
			parts = append(parts, nil)
		}
		parts[place] = append(parts[place], item)
	}
	return parts
}
