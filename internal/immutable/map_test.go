package immutable

import (
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestVersionsStayAsTheyWere(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		versions, models := []Map[int, int]{{}}, []map[int]int{{}}
		for step := range 200 {
			from := max(0, step-rapid.IntRange(0, 2).Draw(t, "back"))
			m, model, key := versions[from], maps.Clone(models[from]), rapid.IntRange(1, 80).Draw(t, "key")
			if rapid.IntRange(0, 3).Draw(t, "action") == 0 {
				m = m.Without(key)
				delete(model, key)
			} else {
				m, model[key] = m.With(key, step+1), step+1
			}
			versions, models = append(versions, m), append(models, model)
		}
		probe := rapid.IntRange(0, 81).Draw(t, "probe")
		for i, m := range versions {
			var values []int
			floor, later := 0, map[int]int{}
			for _, key := range slices.Sorted(maps.Keys(models[i])) {
				if values = append(values, models[i][key]); key <= probe {
					floor = models[i][key]
				}
				if key >= probe {
					later[key] = models[i][key]
				}
			}
			if !slices.Equal(slices.Collect(m.Values()), values) || m.Len() != len(values) || m.Get(probe) != models[i][probe] ||
				m.Floor(probe) != floor || !maps.Equal(maps.Collect(m.From(probe)), later) {
				t.Fatalf("version %d is %v, want %v", i, maps.Collect(m.All()), models[i])
			}
		}
	})
}
