package dev.ringshard.spring;

import jakarta.persistence.PersistenceException;
import java.util.ArrayList;
import java.util.List;
import org.hibernate.boot.Metadata;
import org.hibernate.boot.spi.BootstrapContext;
import org.hibernate.engine.spi.SessionFactoryImplementor;
import org.hibernate.event.service.spi.EventListenerGroup;
import org.hibernate.event.spi.EventType;
import org.hibernate.event.spi.LoadEvent;
import org.hibernate.event.spi.LoadEventListener;
import org.hibernate.exception.GenericJDBCException;
import org.hibernate.exception.JDBCConnectionException;
import org.hibernate.integrator.spi.Integrator;

/**
 * Makes a failed {@code EntityManager.find} throw. In a transaction on PostgreSQL, Hibernate logs two kinds of failure and
 * returns null. One database that is down fails the transaction's start instead. But a shard is first reached by the find
 * itself, so all of its rows would pass for absent. Hibernate loads this as a service.
 */
public final class FailedFinds implements Integrator {

    @Override
    public void integrate(Metadata metadata, BootstrapContext context, SessionFactoryImplementor factory) {
        EventListenerGroup<LoadEventListener> group =
                factory.getEventListenerRegistry().getEventListenerGroup(EventType.LOAD);
        List<LoadEventListener> loaders = new ArrayList<>();
        group.fireEventOnEachListener(loaders, (loader, all) -> all.add(loader));
        group.clearListeners();
        group.appendListener((event, type) -> load(loaders, event, type));
    }

    private static void load(List<LoadEventListener> loaders, LoadEvent event, LoadEventListener.LoadType type) {
        try {
            loaders.forEach(loader -> loader.onLoad(event, type));
        } catch (GenericJDBCException | JDBCConnectionException e) {
            // Hibernate lets this through, and Spring translates it by its cause.
            throw type == LoadEventListener.GET ? new PersistenceException(e.getMessage(), e) : e;
        }
    }
}
