# Model-written for these tools in one pass, with no tuning against the results.
tenants:
  - slug: tau-airline
    tool_routing_mode: observe
    always_include_tools: [think, get_user_details, get_reservation_details, transfer_to_human_agents]
    tool_trigger_keywords:
      book_reservation: [book, "rebook*", booking, reserve, new reservation, new flight, purchase]
      calculate: [total, cost, price, difference, balance, how much, refund, sum, pay, "cheap*", fee]
      cancel_reservation: ["cancel*", refund]
      list_all_airports: [airport, city]
      search_direct_flight: [flight, fly, direct, nonstop, "depart*", earlier, later, "cheap*", "upgrad*"]
      search_onestop_flight: [flight, fly, stop, "layover*", "connect*", stopover, "cheap*"]
      send_certificate: ["compensat*", certificate, voucher, "delay*", "complain*"]
      update_reservation_baggages: [bag, baggage, luggage, suitcase]
      update_reservation_flights: ["chang*", "modif*", "upgrad*", "downgrad*", cabin, "reschedul*", switch, move]
      update_reservation_passengers: [passenger, name, date of birth]
