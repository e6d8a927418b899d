package dev.ringshard.ring;

/** All the ranges that go from one shard to one other. */
public record Transfer(String source, String target, Ranges ranges) {}
