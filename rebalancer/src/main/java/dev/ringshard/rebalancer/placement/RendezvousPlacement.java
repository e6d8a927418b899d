package dev.ringshard.rebalancer.placement;

import dev.ringshard.ring.Placement;
import dev.ringshard.ring.Ring;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Highest random weight (Thaler and Ravishankar), weighted by Schindelhauer and Schomaker's logarithmic method. */
final class RendezvousPlacement implements Placement {

    private record Bidder(String shard, long seed, double weight) {

        double bid(int slot) {
            double uniform = ((double) (Hashes.of(seed, slot) >>> 12) + 0.5) / 0x1p52;
            return -weight / StrictMath.log(uniform); // Math.log may differ between machines.
        }
    }

    @Override
    public Ring place(Ring current, Map<String, Double> weights) {
        Map<String, Double> shards = Weights.positive(weights);
        List<Bidder> bidders = new ArrayList<>();
        shards.forEach((shard, weight) -> bidders.add(new Bidder(shard, Hashes.of(shard), weight)));
        return Slots.assign(current, shards.keySet(), slot -> {
            String winner = "";
            double highest = 0;
            for (Bidder bidder : bidders) {
                double bid = bidder.bid(slot);
                if (bid > highest) {
                    highest = bid;
                    winner = bidder.shard();
                }
            }
            return winner;
        });
    }
}
