package dev.ringshard.ring;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;

/** Which shard owns each token, at one version. Immutable. Each range of a shard is one vnode. */
public final class Ring {

    private final long version;
    private final SortedMap<String, Ranges> rangesByShard = new TreeMap<>();
    private final int[] ends;
    private final String[] owners;

    /** For each equal slice of the ring, the first vnode that reaches into it. A lookup scans on from there. */
    private final int[] firstInSlice;

    private final int sliceShift;

    /** Takes each shard's ranges, which together must cover every token exactly once. */
    public Ring(long version, Map<String, Ranges> ranges) {
        this.version = version;
        ranges.forEach((shard, owned) -> {
            if (!owned.isEmpty()) {
                rangesByShard.put(shard, owned);
            }
        });
        List<Map.Entry<Range, String>> vnodes = new ArrayList<>();
        rangesByShard.forEach((shard, owned) -> owned.list().forEach(range -> vnodes.add(Map.entry(range, shard))));
        vnodes.sort(Comparator.comparingInt(vnode -> vnode.getKey().from()));
        ends = new int[vnodes.size()];
        owners = new String[vnodes.size()];
        long next = Integer.MIN_VALUE;
        boolean tiled = true;
        for (int i = 0; i < ends.length; i++) {
            tiled &= vnodes.get(i).getKey().from() == next;
            ends[i] = vnodes.get(i).getKey().to();
            owners[i] = vnodes.get(i).getValue();
            next = ends[i] + 1L;
        }
        if (!tiled || next <= Integer.MAX_VALUE) {
            throw new IllegalArgumentException("Ring version " + version + " does not cover each token exactly once");
        }

        int sliceBits = Math.clamp(34 - Integer.numberOfLeadingZeros(ends.length), 8, 20);
        sliceShift = 32 - sliceBits;
        firstInSlice = new int[1 << sliceBits];
        int vnode = 0;
        for (int slice = 0; slice < firstInSlice.length; slice++) {
            while (ends[vnode] < (slice << sliceShift) + Integer.MIN_VALUE) {
                vnode++;
            }
            firstInSlice[slice] = vnode;
        }
    }

    /** Returns the first ring of a cluster of one. */
    public static Ring of(String shard) {
        return new Ring(1, Map.of(shard, Ranges.ALL));
    }

    public long version() {
        return version;
    }

    public String ownerOf(int token) {
        int vnode = firstInSlice[(token - Integer.MIN_VALUE) >>> sliceShift];
        while (ends[vnode] < token) {
            vnode++;
        }
        return owners[vnode];
    }

    /** Returns the shards that own something, by name. */
    public Map<String, Ranges> rangesByShard() {
        return Collections.unmodifiableMap(rangesByShard);
    }

    public Ranges rangesOf(String shard) {
        return rangesByShard.getOrDefault(shard, Ranges.NONE);
    }

    public int vnodes() {
        return ends.length;
    }

    /** Returns what must move for this ring to become {@code next}: one transfer for each pair of shards. */
    public List<Transfer> transfersTo(Ring next) {
        Map<String, Map<String, List<Range>>> moved = new TreeMap<>();
        int mine = 0;
        int theirs = 0;
        for (long from = Integer.MIN_VALUE; from <= Integer.MAX_VALUE; ) {
            int to = Math.min(ends[mine], next.ends[theirs]);
            if (!owners[mine].equals(next.owners[theirs])) {
                moved.computeIfAbsent(owners[mine], source -> new TreeMap<>())
                        .computeIfAbsent(next.owners[theirs], target -> new ArrayList<>())
                        .add(new Range((int) from, to));
            }
            mine += ends[mine] == to ? 1 : 0;
            theirs += next.ends[theirs] == to ? 1 : 0;
            from = to + 1L;
        }
        List<Transfer> transfers = new ArrayList<>();
        moved.forEach((source, targets) ->
                targets.forEach((target, ranges) -> transfers.add(new Transfer(source, target, new Ranges(ranges)))));
        return transfers;
    }

    /** Returns the next version, in which the transfer's ranges belong to its target. */
    public Ring after(Transfer transfer) {
        Map<String, Ranges> next = new HashMap<>(rangesByShard);
        next.put(transfer.source(), rangesOf(transfer.source()).minus(transfer.ranges()));
        next.put(transfer.target(), rangesOf(transfer.target()).plus(transfer.ranges()));
        return new Ring(version + 1, next);
    }
}
