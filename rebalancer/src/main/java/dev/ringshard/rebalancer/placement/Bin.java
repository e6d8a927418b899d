package dev.ringshard.rebalancer.placement;

/** A shard in a {@link Packing}. Its share is in units of load. */
final class Bin {

    /** A shard that is relieved ends this far into ε, so that the next measurement does not find it above the bound. */
    static final double AIM = 0.9;

    final String shard;
    final double share;
    double load;

    /** The part of the load that is pinned, or heavy and placed. */
    double fixed;

    private final BoundedLoadPlacement placement;

    Bin(BoundedLoadPlacement placement, String shard, double share) {
        this.placement = placement;
        this.shard = shard;
        this.share = share;
    }

    double bound() {
        return share * (1 + placement.epsilon());
    }

    double aim() {
        return share * (1 + AIM * placement.epsilon());
    }

    /** How much more it gives up when it is relieved, since a sample may understate what stays: two standard errors. */
    double doubt() {
        return Math.min(aim() - share, 2 * Math.sqrt(placement.load().variance() * share));
    }
}
