package types

func stringCodec(Type) codec { return nil }
