package dev.ringshard.shop.orders;

import jakarta.validation.Valid;
import jakarta.validation.constraints.NotBlank;
import jakarta.validation.constraints.NotEmpty;
import jakarta.validation.constraints.NotNull;
import jakarta.validation.constraints.Positive;
import java.util.List;

public record OrderRequest(@NotEmpty List<@NotNull @Valid Line> items) {

    public record Line(@NotBlank String sku, @Positive int quantity) {}
}
