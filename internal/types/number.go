package types

func numberCodec(Type) codec { return nil }
