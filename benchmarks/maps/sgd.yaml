# Model-written for these tools in one pass, with no tuning against the results.
tenants:
  - slug: sgd
    tool_routing_mode: observe
    tool_trigger_keywords:
      Banks_1_CheckBalance: [balance, account, checking, savings, how much money]
      Banks_1_TransferMoney: [transfer*, send money, wire]
      Buses_1_FindBus: &buses [bus, coach]
      Buses_1_BuyBusTicket: *buses
      Buses_2_FindBus: *buses
      Buses_2_BuyBusTicket: *buses
      Calendar_1_GetEvents: [calendar, schedule, agenda, appointments]
      Calendar_1_GetAvailableTime: [calendar, schedule, free, availab*, slot]
      Calendar_1_AddEvent: [calendar, schedule, add]
      Events_1_FindEvents: &events [event, concert, game, match, show, sport, music, baseball, football, basketball, soccer, something to do]
      Events_1_BuyEventTickets: *events
      Events_2_FindEvents: *events
      Events_2_GetEventDates: *events
      Events_2_BuyEventTickets: *events
      Flights_1_SearchOnewayFlight: &flights [flight, fly, plane, airline, one way, round trip]
      Flights_1_SearchRoundtripFlights: *flights
      Flights_1_ReserveOnewayFlight: *flights
      Flights_1_ReserveRoundtripFlights: *flights
      Flights_2_SearchOnewayFlight: *flights
      Flights_2_SearchRoundtripFlights: *flights
      Homes_1_FindApartment: [apartment, bedroom, flat, rent, home]
      Homes_1_ScheduleVisit: [apartment, visit, property, tour]
      Hotels_1_ReserveHotel: &hotels [hotel, room, stay, lodging, accommodation]
      Hotels_1_SearchHotel: *hotels
      Hotels_2_BookHouse: &hotels_2 [house, stay, place to stay, rent]
      Hotels_2_SearchHouse: *hotels_2
      Hotels_3_ReserveHotel: *hotels
      Hotels_3_SearchHotel: *hotels
      Media_1_FindMovies: &media [movie, film, watch]
      Media_1_PlayMovie: *media
      Movies_1_BuyMovieTickets: [movie, film, theater, theatre]
      Movies_1_FindMovies: [movie, film, watch, theater, theatre]
      Movies_1_GetTimesForMovie: [movie, film, showtime, show time, theater, theatre]
      Music_1_LookupSong: &music [song, music, album, listen, track, artist, tune]
      Music_1_PlaySong: *music
      Music_2_LookupMusic: *music
      Music_2_PlayMedia: *music
      RentalCars_1_GetCarsAvailable: &rentalcars [car, rental, vehicle]
      RentalCars_1_ReserveCar: *rentalcars
      RentalCars_2_GetCarsAvailable: *rentalcars
      RentalCars_2_ReserveCar: *rentalcars
      Restaurants_1_ReserveRestaurant: &restaurants [restaurant, eat, food, dinner, lunch, cuisine, table, hungry]
      Restaurants_1_FindRestaurants: *restaurants
      RideSharing_1_GetRide: &ridesharing [cab, taxi, ride, uber, lift]
      RideSharing_2_GetRide: *ridesharing
      Services_1_BookAppointment: &services_1 [salon, stylist, hair*, hairdresser, barber]
      Services_1_FindProvider: *services_1
      Services_2_BookAppointment: &services_2 [dentist, dental, teeth, tooth*]
      Services_2_FindProvider: *services_2
      Services_3_BookAppointment: &services_3 [doctor, physician, dermatologist, gynecologist, ophthalmologist, specialist, practitioner, ent]
      Services_3_FindProvider: *services_3
      Travel_1_FindAttractions: [attraction, sight*, visit, museum, park, landmark, things to do, something to do]
      Weather_1_GetWeather: [weather, rain*, temperature, forecast, wind*, humid*]
