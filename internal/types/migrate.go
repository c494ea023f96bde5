package types

import "slices"

// ALTER TYPE rewrites no rows. Every file and every inline row records the definitions that
// it was written with, in which each label and each field has a number that never changes.
// A reader matches those numbers with today's.

// Migration converts a value, which is not NULL, between two versions of a type.
type Migration func(Value) (Value, error)

// AreVersions reports whether both types are enums, or both composite types, or arrays of such.
func AreVersions(a, b Type) bool {
	if a.IsArray() && b.IsArray() {
		return AreVersions(a.Element(), b.Element())
	}
	return a.Kind == b.Kind && (a.Is(KindEnum) || a.Is(KindRecord)) && a.Definition() != nil && b.Definition() != nil
}

// Migrate returns what converts values of one version of a type to another. It returns nil
// if they need no change, and for types that are not versions.
func Migrate(from, to Type) Migration {
	switch {
	case from == to || !AreVersions(from, to):
		return nil
	case from.IsArray():
		return migrateArray(Migrate(from.Element(), to.Element()))
	case from.Is(KindEnum):
		return migrateEnum(from.Definition(), to.Definition())
	}
	return migrateRecord(from, to)
}

// MigrateText returns the text of a value of one version of a type, in another.
// Text that needs no change, or is no value, stays as it is.
func MigrateText(from, to Type, text string, settings *Settings) string {
	migrate := Migrate(from, to)
	if migrate == nil {
		return text
	}
	old, err := Parse(from, text, settings)
	if err != nil {
		return text
	}
	migrated, err := migrate(old)
	if err != nil || migrated == old {
		return text
	}
	return Format(to, migrated, settings)
}

func migrateArray(element Migration) Migration {
	if element == nil {
		return nil
	}
	return func(v Value) (_ Value, err error) {
		elements := v.Elements().Values()
		for i, e := range elements {
			if e.Null {
				continue
			}
			if elements[i], err = element(e); err != nil {
				return Null, err
			}
		}
		return ShapedArrayValue(v.Dims(), elements)
	}
}

func migrateEnum(from, to *Definition) Migration {
	labels := make(map[uint32]string, len(to.Numbers))
	for i, number := range to.Numbers {
		labels[number] = to.Labels[i]
	}
	renamed := map[string]string{}
	for i, number := range from.Numbers {
		if label, found := labels[number]; found && label != from.Labels[i] {
			renamed[from.Labels[i]] = label
		}
	}
	if len(renamed) == 0 {
		return nil
	}
	return func(v Value) (Value, error) {
		if label, found := renamed[v.S]; found {
			return TextValue(label), nil
		}
		return v, nil
	}
}

// FieldSources returns the position in one version of a composite type of each field of another, or -1.
func FieldSources(from, to Type) []int {
	sources := make([]int, len(to.Fields()))
	for i, number := range to.Definition().Numbers {
		sources[i] = slices.Index(from.Definition().Numbers, number)
	}
	return sources
}

func migrateRecord(from, to Type) Migration {
	sources := FieldSources(from, to)
	parts := make([]Migration, len(sources))
	unchanged := len(sources) == len(from.Fields())
	for i, source := range sources {
		if source >= 0 {
			parts[i] = migrateField(from.Fields()[source].Type, to.Fields()[i].Type)
		}
		unchanged = unchanged && source == i && parts[i] == nil
	}
	if unchanged {
		return nil
	}
	return func(v Value) (_ Value, err error) {
		fields := slices.Repeat([]Value{Null}, len(sources))
		for i, source := range sources {
			if source >= 0 {
				fields[i] = v.Fields().At(source)
			}
			if parts[i] == nil || fields[i].Null {
				continue
			}
			if fields[i], err = parts[i](fields[i]); err != nil {
				return Null, err
			}
		}
		return RecordValue(fields)
	}
}

// migrateField also serves a field whose type was changed while only history had rows of it.
func migrateField(from, to Type) Migration {
	if AreVersions(from, to) || from.Interchangeable(to) {
		return Migrate(from, to)
	}
	return func(v Value) (Value, error) {
		var settings Settings
		return Parse(to, Format(from, v, &settings), &settings)
	}
}
