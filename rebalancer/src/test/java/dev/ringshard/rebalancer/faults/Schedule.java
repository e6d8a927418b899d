package dev.ringshard.rebalancer.faults;

import dev.ringshard.rebalancer.move.Milestone;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;

/**
 * One job with one fault.
 *
 * @param role the server that a fault of {@link ServerFaults} hits
 * @param choices seeds all else that is left to chance, such as the victim and the traffic
 */
record Schedule(int number, Fault fault, Milestone milestone, Role role, Layout before, Layout after, long choices) {

    enum Role {
        SOURCE,
        TARGET,
        HOME
    }

    static final int PAIRS = Fault.values().length * Milestone.values().length;

    /** Returns a seed's first schedules. The faults take turns, and every {@link #PAIRS} in a row hold each pair once. */
    static List<Schedule> draw(long seed, int count) {
        return draw(seed, count, List.of(Fault.values()));
    }

    /** The same, with only {@code faults}. */
    static List<Schedule> draw(long seed, int count, List<Fault> faults) {
        Random random = new Random(seed);
        List<Milestone> milestones = new ArrayList<>(List.of(Milestone.values()));
        Collections.shuffle(milestones, random);
        List<Schedule> schedules = new ArrayList<>();
        Layout layout = new Layout(List.of(4, 2, 2));
        for (int number = 0; number < count; number++) {
            int fault = number % faults.size();
            int turn = fault + number / faults.size();
            Milestone milestone = milestones.get(turn % milestones.size());
            Role role = Role.values()[turn % Role.values().length];
            Layout next = layout.next(random);
            schedules.add(new Schedule(number, faults.get(fault), milestone, role, layout, next, random.nextLong()));
            layout = next;
        }
        return schedules;
    }

    @Override
    public String toString() {
        String subject = Fault.OF_SERVERS.contains(fault) ? fault + " of " + role : fault.toString();
        return "schedule %d: %s at %s, %s to %s".formatted(number, subject, milestone, before, after);
    }
}
