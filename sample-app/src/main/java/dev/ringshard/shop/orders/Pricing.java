package dev.ringshard.shop.orders;

import dev.ringshard.shop.products.Product;
import dev.ringshard.shop.products.ProductRepository;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.springframework.http.HttpStatus;
import org.springframework.stereotype.Service;
import org.springframework.web.server.ResponseStatusException;

/** Reads prices from home before the check-out begins, which keeps that transaction on one shard. */
@Service
class Pricing {

    private final ProductRepository products;

    Pricing(ProductRepository products) {
        this.products = products;
    }

    Cart price(long customerId, OrderRequest request) {
        List<String> skus = request.items().stream().map(OrderRequest.Line::sku).toList();
        Map<String, BigDecimal> prices =
                products.findBySkuIn(skus).stream().collect(Collectors.toMap(Product::sku, Product::price));
        List<OrderItem> items = new ArrayList<>();
        for (OrderRequest.Line line : request.items()) {
            BigDecimal price = prices.get(line.sku());
            if (price == null) {
                throw new ResponseStatusException(HttpStatus.BAD_REQUEST, "There is no product " + line.sku());
            }
            items.add(new OrderItem(customerId, line.sku(), line.quantity(), price));
        }
        return new Cart(customerId, items);
    }
}
