package types

import "github.com/dfd-sql/dfd/internal/collation"

// Collated returns the type of text that is ordered as a language does. It is no type of
// SQL's: the binder casts to it just what is to be sorted or compared. So every operator
// can follow a collation, and nothing mistakes such an order for that of a file's statistics.
func Collated(name collation.Name) Type {
	return Type{Kind: KindCollated}.Defined(Definition{OID: Text.OID(), Name: "text COLLATE " + string(name),
		Collations: []collation.Name{name}})
}

type collatedCodec struct{ textCodec }

// key breaks ties by the bytes, so only the same text is equal.
func (collatedCodec) key(dst []byte, t Type, v Value) []byte {
	return appendBytesKey(t.Definition().Collations[0].AppendKey(dst, v.S), v.S)
}
