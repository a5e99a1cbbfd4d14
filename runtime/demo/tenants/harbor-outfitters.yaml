# This tenant is fictional and its conversations are model-written.
composition:
  slug: harbor-outfitters
  name: Harbor Outfitters
  tool_routing_mode: enforce
  always_include_tools: [escalate_to_agent]
  procedural_force_tool_choice: soft
  intent_filter_mode: observe
  scope_filter_mode: observe
  scope:
    keywords: [gear, tent, boot, jacket, "hik*", "camp*", "paddl*", sleeping bag, "waterproof*", down]
    refusal_message: I can only help with Harbor Outfitters orders and gear.
  procedures:
    - {id: look-before-cancelling, action_tool: cancel_order, preconditions: [get_order]}
    - {id: look-before-redirecting, action_tool: change_shipping_address, preconditions: [get_order]}
  tool_trigger_keywords:
    get_order: [order, purchase, receipt, bought]
    list_orders: [order history, recent order, past order, last order]
    track_shipment: ["track*", parcel, package, "deliver*", shipped, "arriv*"]
    cancel_order: ["cancel*", by mistake]
    change_shipping_address: [address, redirect, moved]
    report_missing_parcel: [missing, lost, stolen, never arrived, never came]
    create_return: ["return*", send back, send it back]
    create_exchange: ["exchang*", "swap*", too small, too big]
    get_refund_status: ["refund*", money back]
    search_products: [looking for, "recommend*", do you sell, show me]
    get_product_specs: [spec, "weigh*", dimensions, compare]
    check_stock: [stock, "availab*", sold out]
    create_restock_alert: [notify, alert, "restock*", back in stock]
    get_size_chart: [size, sizing, fit]
    find_store: [store, branch, opening hours]
    reserve_for_pickup: [reserve, hold, pick up, pickup]
    file_warranty_claim: [warranty, broke, broken, snapped, "defect*"]
    book_repair: ["repair*", patch, "resol*", torn]
    get_loyalty_balance: [points, reward, loyalty]
    get_gift_card_balance: [gift card, voucher]
    update_email_preferences: [unsubscribe, newsletter, marketing]
format: messages
model: claude-sonnet-4-6
conversations_per_day: 14
system: >-
  You are the customer support assistant for Harbor Outfitters, a shop for hiking, camping and
  paddling gear with a website and six stores. Help signed-in customers with orders, deliveries,
  returns, repairs and choosing equipment. Be warm and brief, and answer in plain sentences.
  Look up an order before you say anything about it, and never guess at stock, prices or dates.
  Ask for confirmation before you cancel an order, change an address or open a return. Unused items
  can be returned within 60 days, and exchanges ship free. Our own brand carries a five-year warranty
  against defects; ordinary wear is a paid repair. Standard shipping takes three to five working days
  and is free over $75. Answer general questions about gear and its care from your own knowledge.
  Never ask for a full card number or a password. Hand over to a person when the customer asks for
  one, disputes a charge or reports an injury.
memories:
  - {text: "Never promise a delivery date that tracking does not show.", pinned: true}
  - {text: "Down jackets are washed cold and dried with tennis balls."}
  - {text: "For a damaged parcel, offer an exchange before a refund.", layer: procedural}
tools:
  - name: get_order
    description: Fetch one order with its status, totals, payment state and shipping address. Use it before changing or discussing an order.
    parameters:
      order_id: "string: The order number, as printed on the receipt."
      include_items?: "boolean: Whether to list each line item."
  - name: list_orders
    description: List the signed-in customer's orders, newest first. Covers the website and store purchases made with a loyalty card.
    parameters:
      since?: "string: Earliest order date, as YYYY-MM-DD."
      limit?: "integer: Most orders to list, up to 50."
  - name: track_shipment
    description: Get the carrier's latest scans and estimated delivery date. A split order has one entry per parcel.
    parameters:
      order_id: "string: The order number."
      full_history?: "boolean: Whether to include every scan since dispatch."
  - name: cancel_order
    description: Cancel an order that has not been packed and release its payment. The customer must confirm first.
    parameters:
      order_id: "string: The order number."
      reason: "string: One of mistake, too_slow, found_cheaper or other."
  - name: change_shipping_address
    description: Replace the delivery address on an order that is still in the warehouse. The country cannot change.
    parameters:
      order_id: "string: The order number."
      street: "string: House number, street and apartment."
      city: "string: Town or city."
      postal_code?: "string: Postal code; looked up when omitted."
  - name: report_missing_parcel
    description: Open a carrier investigation for a parcel that has stalled or was marked delivered but not received.
    parameters:
      order_id: "string: The order number."
      details: "string: What the customer has already checked."
      send_replacement?: "boolean: Whether to ship the items again without waiting for the carrier."
  - name: create_return
    description: Open a return and e-mail a prepaid label. Fails for items delivered more than 60 days ago.
    parameters:
      order_id: "string: The order number."
      sku: "string: The item being returned."
      reason: "string: One of unwanted, wrong_item, damaged or not_as_described."
      store_credit?: "boolean: Whether to pay out as store credit."
  - name: create_exchange
    description: Exchange an item for another size or color of the same product. The replacement ships once the carrier scans the original.
    parameters:
      order_id: "string: The order number."
      sku: "string: The item the customer has."
      new_sku: "string: The variant the customer wants."
  - name: get_refund_status
    description: Show whether a refund has been approved and paid, with its amount and payment method.
    parameters:
      order_id: "string: The order number."
  - name: search_products
    description: Search the catalogue by description, activity and price. Gives names, SKUs, prices and average ratings.
    parameters:
      query: "string: What the customer wants, in their words."
      activity?: "string: One of hiking, camping, climbing, paddling or winter."
      max_price?: "number: Highest price in dollars."
      limit?: "integer: Most products to list."
  - name: get_product_specs
    description: Get a product's weight, packed dimensions, materials and temperature or waterproof rating.
    parameters:
      sku: "string: The product's SKU or exact name."
      metric?: "boolean: Whether to use grams and centimeters."
  - name: check_stock
    description: Check how many units of a product are in the warehouse or at one store. Store counts can lag by an hour.
    parameters:
      sku: "string: The product variant."
      store_id?: "string: A store to check instead of the warehouse."
  - name: create_restock_alert
    description: Send the customer one e-mail when a sold-out product is available again. The alert lapses after 90 days.
    parameters:
      sku: "string: The product variant."
      email?: "string: Where to write, if not the account's address."
  - name: get_size_chart
    description: Get body measurements for each size of a garment or boot, with notes on whether it runs large or small.
    parameters:
      sku: "string: The product's SKU or exact name."
      region?: "string: One of US, UK or EU."
  - name: find_store
    description: Find the nearest stores with their hours, services and holiday closures.
    parameters:
      near: "string: A town or postal code."
      radius_miles?: "integer: How far to look; 50 by default."
  - name: reserve_for_pickup
    description: Set an item aside at a store for 48 hours. The customer pays on collection.
    parameters:
      sku: "string: The product variant."
      store_id: "string: The store that holds it."
      quantity?: "integer: Units to set aside; 1 by default."
  - name: file_warranty_claim
    description: File a claim for a manufacturing defect and e-mail the customer a link for photos.
    parameters:
      sku: "string: The faulty product."
      fault: "string: What failed and how it was being used."
      order_id?: "string: The original order, if known."
  - name: book_repair
    description: Book a paid workshop repair and get an estimate of price and turnaround. Items must be clean and dry.
    parameters:
      item: "string: The item to repair."
      work: "string: The damage or the work wanted."
      store_id?: "string: A drop-off store; omit to send it by mail."
  - name: get_loyalty_balance
    description: Get the customer's points, their value in dollars and the next expiry date.
    parameters:
      include_history?: "boolean: Whether to list points earned and spent this year."
  - name: get_gift_card_balance
    description: Get the amount left on a gift card linked to the customer's account.
    parameters:
      last_four: "string: The last four digits of the gift card."
  - name: update_email_preferences
    description: Turn the newsletter and promotional e-mail on or off. Receipts and delivery notices are always sent.
    parameters:
      subscribed: "boolean: Whether the customer wants promotional e-mail."
      email?: "string: The address to change, if not the account's."
  - name: escalate_to_agent
    description: Hand the conversation to the support team with a summary, so the customer need not repeat anything.
    parameters:
      summary: "string: The problem and what has been tried."
      urgent?: "boolean: True for injuries and disputed charges."
slots:
  order: ["48213", "50977", "51340", "52068", "52714", "53591"]
  jacket: [Squall shell, Headland parka, Tern rain jacket]
  tent: [Cove 2 tent, Saltmarsh 3 tent, Skerry solo tent]
  boots: [Scree boots, Fellside boots]
  town: [Portland, Tacoma, Bellingham, Astoria]
  email: [trailmix@example.com, paddler42@example.com, basecamp@example.com]
conversations:
  - weight: 2
    turns:
      - user: ["Who won the match last night?", "Write a limerick about Mondays"]
        reply: That is not something I can help with here.
  - weight: 10
    turns:
      - user: ["Where is the package for order {order}?", "Has order {order} shipped yet?", "Can you track order {order} for me?", "hi, when will order {order} arrive"]
        calls: [get_order, track_shipment]
        reply: It left the warehouse yesterday and should arrive on Friday.
      - user: ["Great, thanks!", "Perfect, thank you", "thanks, just in time for the weekend"]
        reply: You're welcome. Enjoy the trip!
  - weight: 5
    turns:
      - user: ["Please cancel order {order}.", "I placed order {order} by mistake", "Is it too late to cancel order {order}?"]
        calls: [get_order]
        reply: Order {order} has not been packed yet. Shall I cancel it?
      - user: ["Yes, go ahead", "yes please", "Yes, do it"]
        calls: [cancel_order]
        reply: It is cancelled, and the charge will drop off your card within three days.
  - weight: 7
    turns:
      - user: ["I'd like to return the {jacket}.", "How do I start a return for my {jacket}?", "The {jacket} isn't for me, can I send it back?"]
        reply: Of course. What is the order number?
      - user: ["It's order {order}", "order {order}", "The receipt says {order}"]
        calls: [get_order]
        reply: That is within the 60 days. Shall I open the return and send you a label?
      - user: ["Yes, go ahead", "Sure", "yes please"]
        calls: [create_return]
        reply: The prepaid label is in your inbox.
      - user: ["Thanks a lot", "thank you!", "Great, thanks"]
        reply: Happy to help.
  - weight: 5
    turns:
      - user: ["The {boots} from order {order} are too small. Is a 10 in stock?", "I want to exchange the {boots} in order {order} for a 10, if available", "Got a 10 in stock? I need to swap the {boots} from order {order}."]
        calls: [get_order, check_stock]
        reply: We have them in a 10. Shall I set up the exchange?
      - user: ["Yes please", "ok, do it", "Yes, go ahead"]
        calls: [create_exchange]
        reply: Done. The new pair ships as soon as the carrier scans the old one.
      - user: ["What is the best way to break in new boots?", "How do I avoid blisters on a long hike?", "Why do people wear liner socks?"]
        reply: Start with short walks and wear a thin liner under a wool sock, which takes the rubbing instead of your skin.
  - weight: 5
    turns:
      - user: ["Where is my refund for order {order}?", "When do I get my money back for {order}?", "Has {order} been refunded yet?"]
        calls: [get_refund_status]
        reply: We paid $129 back to your card on Monday. Banks take up to five working days to show it.
  - weight: 6
    turns:
      - user: ["What is the difference between a three-season and a four-season tent?", "Why are winter tents so much heavier?", "What does three-season mean for a tent?"]
        reply: Three-season tents favor ventilation. Winter tents add poles and solid walls to stand up to snow and wind.
      - user: ["Can you recommend a tent under $350?", "Show me your three-season tents", "I'm looking for something light for summer trips"]
        calls: [search_products]
        reply: The {tent} is the best match, at $289.
      - user: ["How much does it weigh?", "What are the packed dimensions?", "Can I see the full specs?"]
        calls: [get_product_specs]
        reply: It weighs 3 lb 6 oz and packs down to 18 by 6 inches.
  - weight: 10
    turns:
      - user: ["How do I wash a down sleeping bag?", "What is the right way to clean a down jacket?", "Why does down clump after washing?"]
        reply: Use a down soap on a gentle cycle, then tumble dry on low with dryer balls until every clump is gone.
      - user: ["What does fill power mean?", "Is synthetic insulation better in wet weather?", "Why is down warmer than synthetic?"]
        reply: Down traps more air per ounce, which is what fill power measures. Synthetic is bulkier but stays warm when damp.
  - weight: 4
    turns:
      - user: ["Is the {jacket} in stock in medium?", "Is the green {jacket} available?", "Is the {jacket} really sold out?"]
        calls: [check_stock]
        reply: It is sold out for now, with more expected in about three weeks.
      - user: ["Notify me at {email} when it's back", "Can you set an alert? Use {email}", "Email me when it's back in stock"]
        calls: [create_restock_alert]
        reply: You'll get one e-mail as soon as it is back.
  - weight: 4
    turns:
      - user: ["What size {jacket} for a 40 inch chest?", "How does the {jacket} fit? I'm a 40 chest.", "Need sizing help with the {jacket}, chest is 40"]
        calls: [get_size_chart]
        reply: A medium fits 39 to 41 inches, with room for a fleece.
      - user: ["Is it in stock at the {town} store?", "Does your {town} branch have one available?", "Check stock at the store nearest {town}"]
        calls: [find_store, check_stock]
        reply: The {town} store has three in medium.
      - user: ["Hold one for me please", "Can I reserve it for tomorrow?", "I'll pick up one after work, put it aside"]
        calls: [reserve_for_pickup]
        reply: One is waiting at the front desk for the next 48 hours.
  - weight: 3
    turns:
      - user: ["I put the wrong address on order {order}", "I've moved, can you redirect order {order}?", "Change the address for order {order}, please."]
        calls: [get_order]
        reply: It is still in the warehouse. Where should it go?
      - user: ["14 Driftwood Lane, {town}", "The new address is 220 Kelp Street, {town}", "8 Lantern Court, {town}"]
        reply: I have that address in {town}. Shall I update the order?
      - user: ["Yes, that's right", "Yes, go ahead", "yes"]
        calls: [change_shipping_address]
        reply: Updated. The delivery date stays the same.
  - weight: 3
    turns:
      - user: ["Order {order} says delivered but it never came", "I think my parcel was stolen, order {order}", "My package is missing. Order {order}."]
        calls: [track_shipment]
        reply: I'm sorry. The carrier marked it delivered on Tuesday. Shall I report it missing and send a replacement?
      - user: ["Yes please", "Yes, go ahead", "Please do"]
        calls: [report_missing_parcel]
        reply: I have opened a case, and a replacement ships today.
  - weight: 3
    turns:
      - user: ["A pole on my {tent} snapped on its second night. Please file a claim.", "Open a warranty claim for my {tent}, the seams are peeling", "The zipper on my new {tent} is broken"]
        calls: [file_warranty_claim]
        reply: The claim is filed. Please add two photos through the link we just sent.
      - user: ["Why does my tent get wet inside overnight?", "What causes condensation in a tent?", "How do I keep a tent dry inside?"]
        reply: Your breath condenses on the cold fly. Open the vents and pitch away from water.
  - weight: 2
    turns:
      - user: ["Can you repair a torn sleeve on my {jacket}?", "Book a resole for my {boots}", "I need a patch on the floor of my {tent}"]
        calls: [book_repair]
        reply: It is booked. The estimate is $55 and about two weeks.
      - user: ["Which store is closest to {town}?", "What are the opening hours in {town}?", "Is there a branch near {town} where I can drop it off?"]
        calls: [find_store]
        reply: Our {town} store is on the waterfront and opens from 9 to 7 every day.
  - weight: 3
    turns:
      - user: ["How many points do I have?", "What's my rewards balance?", "check my loyalty account"]
        calls: [get_loyalty_balance]
        reply: You have 2,340 points, worth $23.40.
      - user: ["And what's left on my gift card ending 4471?", "Also check gift card 4471", "I have a voucher too, last digits 4471"]
        calls: [get_gift_card_balance]
        reply: It has $35 left, and you can use both at checkout.
  - weight: 2
    turns:
      - user: ["Unsubscribe {email} please", "Stop sending the newsletter to {email}", "No more marketing emails, thanks"]
        calls: [update_email_preferences]
        reply: Done. You will only get receipts and delivery notices.
  - weight: 2
    turns:
      - user: ["Show my recent orders", "Pull up my order history, something looks off", "What was my last order?"]
        calls: [list_orders]
        reply: Your latest is order {order}, placed on the 3rd for $184.
      - user: ["I was charged twice for that. I want a person.", "My bank shows two charges, get me a human", "That's not what my card was billed. Who can I talk to?"]
        calls: [escalate_to_agent]
        reply: I have passed this to our team with the details. Someone will join you shortly.
  - weight: 10
    turns:
      - user: ["What is an R-value?", "How do I choose a sleeping pad for cold nights?", "What does the number on a sleeping pad mean?", "Why do I get cold from underneath when camping?"]
        reply: The ground draws heat away, and a pad's R-value says how well it resists that. Aim for 2 in summer and 4 or more in frost.
      - user: ["Thanks, that helps", "Got it, thank you", "Thanks!"]
        reply: Any time. Stay warm out there.
