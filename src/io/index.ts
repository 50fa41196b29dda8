// The public API of `gradwire/io`.

export {};
