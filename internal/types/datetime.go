package types

func datetimeCodec(Type) codec { return nil }
