package dev.ringshard.shop.customers;

import dev.ringshard.shop.NotFoundException;
import jakarta.validation.Valid;
import jakarta.validation.constraints.NotBlank;
import java.net.URI;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RestController;

@RestController
@RequestMapping("/customers")
class CustomerController {

    record Registration(@NotBlank String name) {}

    private final CustomerRepository customers;

    CustomerController(CustomerRepository customers) {
        this.customers = customers;
    }

    @PostMapping
    ResponseEntity<Customer> register(@Valid @RequestBody Registration registration) {
        Customer customer = customers.save(new Customer(customers.nextId(), registration.name(), 0));
        return ResponseEntity.created(URI.create("/customers/" + customer.id())).body(customer);
    }

    @GetMapping("/{id}")
    Customer get(@PathVariable long id) {
        return customers.findById(id).orElseThrow(() -> new NotFoundException("customer", id));
    }
}
